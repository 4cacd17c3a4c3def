"""What a search moves through: subsets written as edits, the space that a spec allows, and open nodes."""

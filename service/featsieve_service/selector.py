"""Pickles of release 0.2.0 name the selector by a path under this one. Nothing else imports it."""

from featsieve.selector.old_pickles import supply_names_of_0_2_0

supply_names_of_0_2_0()

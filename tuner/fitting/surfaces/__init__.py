"""The default for a bare table: a Sugeno controller that is a sum of small rule tables."""

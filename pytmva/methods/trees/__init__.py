"""The one tree grower, and the ways of combining its trees."""

"""A site: the operator's folder of people, rules and keys, and the releases made from it."""

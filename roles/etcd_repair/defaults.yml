# Act only where a host has yet to join.
only_for_joins: false

# Act only where a host has yet to join.
only_for_joins: false
# Also remove members whose hosts are wanted, and so must join again.
rejoining: true

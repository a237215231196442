# Act only where a host has yet to join.
only_for_joins: false
# Every leaf is about to be renewed, so a CA that can sign is needed.
for_renewal: false

# Go on without wanted hosts that cannot be reached, with a warning in place of a blocker.
skip_unreachable: false

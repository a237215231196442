# Reboot each host, after its command if there is one.
reboot: false

# Run on the host, or on the machine that runs quorate (operator).
where: host
# Seconds.
timeout: 600

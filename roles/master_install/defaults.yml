# Seconds that master_install_command may take.
timeout: 3600

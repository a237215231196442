# keys.sh OUT COUNT: RSA keys are slow to make, so every lab draws on the same ones.
for n in $(seq 1 "$2"); do openssl genpkey -quiet -algorithm RSA -pkeyopt rsa_keygen_bits:2048 -out "$1/$n.pem"; done

#!/bin/sh
# Writes random secrets for compose.yaml into .env beside it, once.
set -euC
umask 077
random() { head -c "$1" /dev/urandom | base64 -w 0 | tr '+/' '-_'; }

cat >"$(dirname "$0")/.env" <<END
ADMIN_PASSWORD=$(random 18)
POSTGRES_PASSWORD=$(random 24)
REDIS_PASSWORD=r$(random 24)
SECRET_KEY=$(random 24)
JWT_SECRET=$(random 66)
FERNET_KEY=$(random 32)
END
echo "Log in as admin, with the ADMIN_PASSWORD in $(dirname "$0")/.env"

#!/usr/bin/env bash
# Usage: gridengine.sh DAEMONS COMMAND. In new namespaces, starts a cell with two full queues and
# some waiting jobs, and runs COMMAND beside it.
set -euo pipefail
daemons=$1/usr/lib/gridengine
ip link set lo up
hostname node01
echo '127.0.0.1 node01 localhost' >hosts
mount --bind hosts /etc/hosts

export SGE_ROOT=$PWD/cell SGE_CELL=default SGE_QMASTER_PORT=6444 SGE_EXECD_PORT=6445
export PATH=$daemons:/usr/lib/gridengine:$PATH LD_LIBRARY_PATH=/usr/lib/gridengine
common=$SGE_ROOT/default/common
mkdir -p "$common" "$SGE_ROOT"/{qmaster/job_scripts,database,execd}
echo node01 >"$common/act_qmaster"
sed -e "s|^admin_user.*|admin_user none|; s|^spooling_params.*|spooling_params $SGE_ROOT/database|" \
    -e "s|^qmaster_spool_dir.*|qmaster_spool_dir $SGE_ROOT/qmaster|; s|^binary_path.*|binary_path $daemons|" \
    /usr/share/gridengine/default-bootstrap >"$common/bootstrap"
sed "s|^execd_spool_dir.*|execd_spool_dir $SGE_ROOT/execd|; s|^mailer.*|mailer /bin/true|; s|^min_\([ug]id\).*|min_\1 0|" \
    /usr/share/gridengine/default-configuration >configuration

spoolinit berkeleydb libspoolb "$SGE_ROOT/database" init
spooldefaults.bin configuration configuration
spooldefaults.bin complexes /usr/share/gridengine/util/resources/centry
spooldefaults.bin usersets /usr/share/gridengine/util/resources/usersets
spooldefaults.bin managers root
sge_qmaster
timeout 30 sh -c "until qconf -as node01; do sleep 0.5; done"

add_queue() {
    qconf -sq | sed "s/^qname.*/qname $1/; s/^hostlist.*/hostlist node01/; s/^slots.*/slots $2/
        s/^h_rt.*/h_rt $3/; s/^load_thresholds.*/load_thresholds NONE/; s/^pe_list.*/pe_list NONE/" >queue
    qconf -Aq queue
}
add_queue short.q 4 1:00:00
add_queue long.q 2 INFINITY
qconf -ssconf | sed 's/^schedule_interval.*/schedule_interval 0:0:1/' >scheduler
qconf -Msconf scheduler
sge_execd

submit() { qsub -b y -o /dev/null -j y -wd /tmp "$@" /bin/sleep 300; }
submit -q long.q -t 1-2
submit -q short.q -t 1-7
until [ "$(qstat -s r | grep -c node01)" = 6 ]; do sleep 0.5; done
submit -l h_rt=60
submit -h
bash -c "$2"

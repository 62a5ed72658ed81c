#!/usr/bin/env bash
# Usage: slurm.sh ROOT. As the first process of new namespaces, starts a cluster with one node, prints
# "ready", and lasts until its standard input closes. The kernel then ends every daemon and job.
set -euo pipefail
cd "$1"
hostname node01
ip link set lo up
ip address add 127.0.0.2/8 dev lo # With 127.0.0.1 alone, Slurm resolves no name.
mkdir -p proc sys dev run tmp etc/slurm etc/munge
mount -t proc proc proc
mount --rbind /sys sys
mount --rbind /dev dev
for folder in run tmp etc/slurm etc/munge; do mount -t tmpfs -o mode=755 tmpfs $folder; done
mkdir run/{munge,mysqld,database,state}
chmod 1777 tmp
ln -sfn /run var/run

echo '127.0.0.1 node01 localhost' >etc/hosts
echo 'hosts: files' >etc/nsswitch.conf
for user in root:0 osg01:2001 alice:2002 daemon:1; do
    echo "${user%:*}:x:${user#*:}:${user#*:}::/tmp:/bin/sh" >&3
    echo "${user%:*}:x:${user#*:}:" >&4
done 3>etc/passwd 4>etc/group

echo CgroupPlugin=disabled >etc/slurm/cgroup.conf
cat >etc/slurm/slurm.conf <<END
ClusterName=campus
SlurmctldHost=node01
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/slurmd
SlurmctldLogFile=/run/slurmctld.log
SlurmdLogFile=/run/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
JobAcctGatherType=jobacct_gather/linux
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
AccountingStorageType=accounting_storage/slurmdbd
AccountingStoreFlags=job_comment
SlurmdParameters=config_overrides
NodeName=node01 CPUs=16 RealMemory=64000
PartitionName=short Nodes=node01 MaxTime=60 Default=YES
PartitionName=long Nodes=node01 MaxTime=UNLIMITED
PartitionName=closed Nodes=node01 State=DOWN
END
install -m 600 /dev/stdin etc/slurm/slurmdbd.conf <<END
DbdHost=localhost
SlurmUser=root
LogFile=/run/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
PrivateData=jobs
END

exec env -i PATH=/usr/sbin:/usr/bin "$(command -v chroot)" . sh -ec '
    soon() { timeout 60 sh -c "until $1; do sleep 0.1; done"; }
    {
        mariadb-install-db --no-defaults --datadir=/run/database --skip-test-db --innodb-log-file-size=8M
        mariadbd --no-defaults --user=root --datadir=/run/database --skip-grant-tables \
            --bind-address=127.0.0.1 --socket=/run/mysqld/mysqld.sock --innodb-log-file-size=8M &
        mungekey
        munged --force --log-file /run/munge/log --seed-file /run/munge/seed
        soon "mariadb -e \"create database slurm_acct_db\""
        slurmdbd
        soon "sacctmgr -i add cluster campus"
        sacctmgr -i add account science
        sacctmgr -i add user osg01,alice,daemon account=science
        slurmctld
        slurmd
        soon "[ \"\$(sinfo -h -p short -o %T)\" = idle ]"
    } >&2
    echo ready
    read -r never'

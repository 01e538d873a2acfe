# shellcheck shell=sh
# The maintainer scripts of the package reprise.
unit=reprise-coordinator.service

versions() {
    /usr/bin/reprise-coordinator --version | sed 's/.*\(protocol .*\))$/\1/'
}

# Holds the versions of the running coordinator, through any number of upgrades under it.
running_versions_file() {
    echo "/run/reprise-upgrade.$(systemctl show --value --property InvocationID "$unit")"
}

# With another schema the new one would refuse the database, and with another protocol the workers.
restart_if_it_fits() {
    file=$(running_versions_file)
    running=$(cat "$file" 2>/dev/null || echo "unknown versions")
    if [ "$running" = "$(versions)" ]; then
        rm -f "$file"
        deb-systemd-invoke restart "$unit" || true
    else
        echo "The old coordinator ($running) goes on running. The new one has $(versions)."
        echo "To change over: stop every coordinator, run \`reprise setup\` as you first did, and"
        echo "start them again. With a new protocol, first stop the workers, and upgrade them too."
    fi
}

postinst() {
    [ "$1" = configure ] || return 0
    systemd-sysusers reprise.conf
    reload_units
    if [ -n "$2" ] && is_running "$unit"; then
        restart_if_it_fits
    fi
}

prerm() {
    if [ "$1" = remove ]; then
        stop_unit reprise-sync.timer
        stop_unit reprise-sync.service
        stop_unit "$unit"
    elif [ "$1" = upgrade ] && is_running "$unit" && [ ! -e "$(running_versions_file)" ]; then
        versions >"$(running_versions_file)"
    fi
}

postrm() {
    if [ "$1" = purge ]; then
        forget_unit "$unit"
        forget_unit reprise-sync.timer
        rm -rf /var/cache/reprise-sync
        say_kept /var/lib/reprise-sync "the checkouts of the weekly sync"
        say_kept /etc/reprise "settings, and the coordinator's key if it has one"
        say_kept /var/lib/reprise "the coordinator's state"
    fi
    case $1 in remove | purge) reload_units ;; esac
}

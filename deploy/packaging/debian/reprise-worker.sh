# shellcheck shell=sh
# The maintainer scripts of the package reprise-worker.
unit=reprise-worker.service
drained=/run/reprise-worker-upgrade
profile=/etc/apparmor.d/reprise-worker
shipped_profile=/usr/share/reprise/apparmor/reprise-worker

apparmor_is_on() {
    command -v apparmor_parser >/dev/null && aa-enabled --quiet 2>/dev/null
}

profile_is_ours() {
    [ "$(readlink "$profile")" = "$shipped_profile" ]
}

# Only AppArmor 4 needs the profile, and earlier ones cannot read it. An operator's own file stays.
add_profile() {
    [ -e /etc/apparmor.d/abi/4.0 ] || return 0
    [ -e "$profile" ] || ln -sf "$shipped_profile" "$profile"
    if profile_is_ours && apparmor_is_on; then
        apparmor_parser --replace --skip-read-cache "$profile" || true
    fi
}

remove_profile() {
    profile_is_ours || return 0
    if apparmor_is_on; then
        apparmor_parser --remove "$profile" || true
    fi
    rm "$profile"
}

drain() {
    if is_running "$unit"; then
        echo "Stopping the worker, which first finishes the jobs that it runs."
        stop_unit "$unit"
    fi
}

postinst() {
    if [ "$1" = configure ]; then
        systemd-sysusers reprise-worker.conf
        add_profile
        reload_units
    fi
    # Also after an upgrade that failed. Not deb-systemd-invoke, which leaves a unit stopped that
    # was started without being enabled.
    if [ -e "$drained" ]; then
        rm "$drained"
        systemctl start "$unit" || echo "The worker did not start; see journalctl -u $unit" >&2
    fi
}

# The worker drains before its files change, so that no job runs on the programs of two releases.
prerm() {
    if [ "$1" = remove ]; then
        drain
        stop_unit reprise-clocks.service
        remove_profile
        rm -f "$drained"
    elif [ "$1" = upgrade ] && is_running "$unit"; then
        touch "$drained"
        drain
    fi
}

postrm() {
    if [ "$1" = purge ]; then
        forget_unit "$unit"
        forget_unit reprise-clocks.service
        rm -rf /var/lib/reprise-worker/cache /var/lib/reprise-worker/scratch
        say_kept /var/lib/reprise-worker "the worker's secret keys and any undelivered results"
        say_kept /etc/reprise "settings"
    fi
    case $1 in remove | purge) reload_units ;; esac
}

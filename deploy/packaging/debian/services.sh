# shellcheck shell=sh
# What the maintainer scripts of both packages share. None of them enables a service.

has_systemd() {
    [ -d /run/systemd/system ]
}

reload_units() {
    if has_systemd; then
        systemctl daemon-reload || true
    fi
}

is_running() {
    has_systemd || return 1
    case $(systemctl is-active "$1") in
        active | activating | reloading | deactivating) return 0 ;;
        *) return 1 ;;
    esac
}

# deb-systemd-invoke obeys a policy-rc.d.
stop_unit() {
    if is_running "$1"; then
        deb-systemd-invoke stop "$1" || true
    fi
}

# Takes away the links that `systemctl enable` made.
forget_unit() {
    rm -f /etc/systemd/system/*.wants/"$1"
}

# say_kept FOLDER WHAT
say_kept() {
    if [ -d "$1" ] && [ -n "$(ls -A "$1")" ]; then
        echo "Kept $1, with $2. Remove it yourself once nothing in it is needed."
    elif [ -d "$1" ]; then
        rmdir "$1" 2>/dev/null || true
    fi
}

#!/usr/bin/env bash
# Takes 64-bit Raspberry Pi OS Trixie to a running service. See docs/install.md.
set -euo pipefail
umask 022

SOURCE=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
PROGRAM=/opt/doorward
PYTHON=$PROGRAM/venv/bin/python
SETTINGS=/etc/doorward
STATE=/var/lib/doorward
# doorward_trainer.broker.mosquitto writes this path into the broker's settings.
BROKER=/etc/mosquitto/doorward

usage() {
    cat <<'END'
Usage: sudo deploy/install.sh WHAT [PATH...]

  door [FILE]      the door, from the door.toml that `doorward door add` wrote
  lock [FILE...]   the GPIO lock controller: lock.toml, doors' keys, its password and ca.crt
  broker FOLDER    Mosquitto, from the site's broker/server folder

Safe to run again, which is also how to upgrade. Settings and state are never overwritten.
END
}

refuse() {
    printf 'Error: %s\n' "$*" >&2
    exit 1
}

check_system() { # the text of os-release, Debian's name for the architecture
    grep -Eqx 'VERSION_CODENAME="?trixie"?' <<<"$1" ||
        refuse "This needs Raspberry Pi OS or Debian 13 (Trixie), whose picamera2 works with numpy 2." \
            "Write Raspberry Pi OS Lite (64-bit) to the card."
    # Not uname: the 32-bit system runs a 64-bit kernel on a Pi 4 or 5.
    [[ $2 == arm64 || $2 == amd64 ]] ||
        refuse "This system is $2, and the face networks need arm64 or amd64." \
            "Write Raspberry Pi OS Lite (64-bit) to the card."
}

# A list of what is allowed, so that a careless site/* cannot put the site's secrets on a door.
check_paths() { # door or lock, paths
    local role=$1 path
    shift
    for path; do
        [[ -e $path ]] || refuse "$path does not exist. Check the path."
        case $(basename -- "$path") in
            "$role.toml" | *.pub | *.password | *.crt | *.pem) [[ -f $path ]] && continue ;;
        esac
        refuse "A $role has no use for $path. Give $role.toml, and any .pub, .password and .crt files" \
            "that it names."
    done
}

check_broker_folder() { # folder, Mosquitto's conf.d
    local other
    [[ -f $1/doorward.conf ]] || refuse "$1 has no doorward.conf. Give the site's broker/server folder."
    for other in "$2"/*.conf; do
        [[ ! -e $other || $other == */doorward.conf ]] ||
            refuse "Mosquitto already has settings in $other, and a listener there would bypass our ACLs." \
                "Move that file away, or keep your broker: see docs/broker.md."
    done
}

is_pi_os() { [[ -e /etc/rpi-issue ]]; }
is_booted() { [[ -d /run/systemd/system ]]; }

install_packages() {
    local package
    for package; do
        if [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
            apt-get update -qq
            DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
            return
        fi
    done
}

install_program() {
    install_packages ca-certificates python3-venv python3-numpy
    if is_pi_os; then install_packages python3-gpiozero python3-lgpio; fi
    echo "Installing Doorward in $PROGRAM."
    # libcamera and lgpio come only from apt, and apt's picamera2 is built for apt's numpy.
    /usr/bin/python3 -m venv --system-site-packages $PROGRAM/venv
    /usr/bin/python3 -I -c 'import numpy; print(f"numpy=={numpy.__version__}")' >$PROGRAM/constraints.txt
    $PYTHON -m pip install --quiet --no-cache-dir --disable-pip-version-check --no-warn-conflicts \
        --only-binary :all: --constraint $PROGRAM/constraints.txt "$SOURCE"
    install -D -m 644 -t $PROGRAM/docs "$SOURCE"/docs/*.md
}

add_user() { # name, home, groups
    local group
    getent passwd "$1" >/dev/null ||
        useradd --system --user-group --no-create-home --home-dir "$2" --shell /usr/sbin/nologin "$1"
    for group in "${@:3}"; do
        groupadd --system --force "$group"
        usermod --append --groups "$group" "$1"
    done
}

add_settings() { # folder, group, paths
    local path target mode
    mkdir -p "$1"
    for path in "${@:3}"; do
        target=$1/$(basename -- "$path")
        if [[ ! -e $target ]]; then
            case $target in *.pub | *.crt) mode=644 ;; *) mode=640 ;; esac
            replace_file "$path" "$target" $mode "$2"
        elif ! cmp -s -- "$path" "$target"; then
            echo "Kept $target, which differs from $path. To replace it, delete it and run this again."
        fi
    done
}

replace_file() { # source, target, mode, group
    install -m "$3" -g "$4" -- "$1" "$2.new"
    sync "$2.new"
    mv "$2.new" "$2"
}

as_user() { (cd / && runuser -u "$1" -- "${@:2}"); }

ask_package() { # user, arguments of installed.py
    # On standard input, since the checkout may lie in a home that this user cannot enter.
    as_user "$1" $PYTHON -I - "${@:2}" <"$SOURCE/deploy/installed.py"
}

start_service() {
    systemctl --quiet enable "$1"
    if ! is_booted; then
        echo "systemd is not running here, so $1 will start at the next boot."
        return
    fi
    systemctl daemon-reload
    systemctl restart "$1" || refuse "$1 did not start. \`journalctl -u $1\` says why."
    echo "$1 is running."
}

install_door() {
    # Without OpenBLAS, apt's numpy multiplies matrices with the slow reference BLAS.
    install_packages alsa-utils espeak-ng libopenblas0-pthread libportaudio2
    if is_pi_os; then
        install_packages python3-picamera2
    else
        echo 'This is not Raspberry Pi OS, so there is no picamera2 or GPIO. Use camera.source = "usb".'
    fi
    install_program
    add_user doorward $STATE video audio gpio
    install -d -m 700 -o doorward -g doorward $STATE
    install -m 755 "$SOURCE/deploy/doorward-daemon" /usr/local/bin/
    install -m 644 "$SOURCE/systemd/doorward.service" /etc/systemd/system/
    add_settings $SETTINGS doorward "$@"
    # So the door's file serves unchanged.
    [[ -e $SETTINGS/door-state ]] || ln -sfn $STATE $SETTINGS/door-state
    if [[ ! -e $SETTINGS/door.toml ]]; then
        echo "Installed, but not started. Run this again with the door.toml of \`doorward door add\`."
        return
    fi
    ask_package doorward door $SETTINGS/door.toml $STATE
    start_service doorward
}

install_lock() {
    install_program
    add_user doorward-lock /nonexistent gpio
    install -m 644 "$SOURCE/systemd/doorward-lock.service" /etc/systemd/system/
    add_settings $SETTINGS doorward-lock "$@"
    if grep -qsx Y /sys/module/pinctrl_*/parameters/persist_gpio_outputs; then
        echo "Warning: a crash in mid-pulse would leave the relay on until the controller is back." \
            "Add dtparam=strict_gpiod to /boot/firmware/config.txt and reboot."
    fi
    if [[ ! -e $SETTINGS/lock.toml ]]; then
        echo "Installed, but not started. Run this again with lock.toml and the files that it names."
        return
    fi
    ask_package doorward-lock lock $SETTINGS/lock.toml
    start_service doorward-lock
}

install_broker() {
    local name
    install_packages mosquitto
    install -d -m 750 -g mosquitto $BROKER
    for name in server.crt server.key passwords acl plain-passwords plain-acl; do
        replace_file "$1/$name" $BROKER/$name 600 mosquitto
        # Mosquitto warns of files that others own, and means to refuse them.
        chown mosquitto $BROKER/$name
    done
    replace_file "$1/doorward.conf" /etc/mosquitto/conf.d/doorward.conf 644 root
    # A reload would not open or close listeners.
    start_service mosquitto
}

main() {
    local role=${1:-}
    shift || true
    case $role:$# in
        door:* | lock:*) check_paths "$role" "$@" ;;
        broker:1) check_broker_folder "$1" /etc/mosquitto/conf.d ;;
        -h:* | --help:*) usage && exit ;;
        *) usage >&2 && exit 2 ;;
    esac
    check_system "$(cat /etc/os-release 2>/dev/null)" "$(dpkg --print-architecture 2>/dev/null)"
    [[ $EUID == 0 ]] || refuse "This needs root. Run it with sudo."
    exec 9>/run/doorward-install.lock
    flock --nonblock 9 || refuse "Another installation is running. Let it finish."
    case $role in
        door) install_door "$@" ;;
        lock) install_lock "$@" ;;
        broker) install_broker "$1" ;;
    esac
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then main "$@"; fi

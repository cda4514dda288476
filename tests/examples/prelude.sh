# Goes before a page's shell examples. Whatever address they name, they serve and call a free loopback port.
set -euxo pipefail
server=
trap '[[ -z $server ]] || stop' EXIT

start() {
    local loopback=(--host 127.0.0.1 --port 0 --syslog-host 127.0.0.1) address
    [[ $* != *--syslog-port* ]] || loopback+=(--syslog-port 0)
    exec 3< <(exec pryless serve "$@" "${loopback[@]}")
    server=$!
    read -r address <&3
    [[ $address =~ :([0-9]+)/ ]]
    port=${BASH_REMATCH[1]}
}

stop() {
    local running=$server
    server=
    kill "$running"
    wait "$running"
}

pryless() {
    if [[ $1 == serve ]]; then
        start "${@:2}"
        stop
    else
        command pryless "$@"
    fi
}

curl() {
    start
    command curl --disable --no-progress-meter --fail-with-body --noproxy '*' --connect-to "::127.0.0.1:$port" "$@"
    stop
}

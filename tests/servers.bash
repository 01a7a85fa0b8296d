# shellcheck shell=bash disable=SC2034 # its variables are for those who load it
# Debian's redis and nginx, run from copies in the working directory and bound to 127.0.0.1. A client
# gets the port only once our own server says that it has it.

REDIS_FILE=/usr/bin/redis-check-rdb # the server, which goes by the name that it is called by
NGINX_FILE=/usr/sbin/nginx

launch_redis() {
	./redis-server --bind 127.0.0.1 --port "$PORT" --save '' --enable-debug-command local \
		--daemonize yes --pidfile "$PWD/server.pid" --logfile "$PWD/server.log"
}

launch_nginx() {
	cat >nginx.conf <<-END
		pid server.pid;
		error_log server.log notice;
		worker_processes 2;
		events {}
		http {
			access_log off;
			$(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
			server { listen 127.0.0.1:$PORT; location / { return 200 "served\n"; } }
		}
	END
	"$PWD/nginx" -p "$PWD" -e server.log -c nginx.conf
}

# start_server NAME: runs launch_NAME, and sets $PORT and $SERVER.
start_server() {
	local tries
	for PORT in $(shuf -i 20000-29999 -n 5); do
		rm -f server.pid
		: >server.log
		"launch_$1" 3>&- || continue
		for ((tries = 0; tries < 1000; tries++)); do
			if [[ -s server.pid ]] && grep -q 'Ready to accept\|start worker process ' server.log; then
				SERVER=$(<server.pid)
				return
			fi
			! grep -q 'already in use' server.log || break
			sleep 0.02
		done
	done
	cat server.log >&2
	return 1
}

# It waits, since a server deletes its pid file as it ends, also if that is now the next one's.
stop_server() {
	local file pid
	for file in server.pid server.pid.oldbin; do
		[[ -s $file ]] || continue
		pid=$(<"$file")
		kill -TERM "$pid" || true
		while [[ -e /proc/$pid/exe ]]; do sleep 0.02; done
		rm -f "$file"
	done
}

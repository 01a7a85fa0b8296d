#!/usr/bin/env bats
# The exported tables, loaded into a real ClickHouse server that the test starts itself.

load ../helpers
load ../store
load ../watch

TABLES=(binaries functions lines sleds inlined_copies calls runs hits)

teardown() {
	if [[ -n ${server:-} ]]; then
		kill -KILL "$server"
		wait "$server" || true
	fi
}

sql() {
	clickhouse-client --host 127.0.0.1 --port "$port" --config-file client.xml "$@"
}

write_configuration() {
	echo '<config/>' >client.xml
	cat >users.xml <<-END
		<yandex>
		<profiles><default><max_threads>1</max_threads></default></profiles>
		<quotas><default/></quotas>
		<users><default>
		<password/><networks><ip>127.0.0.1</ip></networks>
		<profile>default</profile><quota>default</quota>
		</default></users>
		</yandex>
	END
	cat >server.xml <<-END
		<yandex>
		<logger><level>information</level><console>1</console></logger>
		<listen_host>127.0.0.1</listen_host><tcp_port>$port</tcp_port>
		<path>$PWD/data/</path><tmp_path>$PWD/data/tmp/</tmp_path>
		<users_config>users.xml</users_config><default_profile>default</default_profile>
		<mark_cache_size>16777216</mark_cache_size><timezone>UTC</timezone>
		</yandex>
	END
}

# The client connects only once our own server says that it has the port.
start_server() {
	PATH=$PATH:/usr/sbin
	need clickhouse-server clickhouse-server
	need clickhouse-client clickhouse-client
	mkdir data
	for port in $(shuf -i 20000-29999 -n 5); do
		write_configuration
		: >server.log
		clickhouse-server --config-file="$PWD/server.xml" >server.log 2>&1 3>&- &
		server=$!
		while kill -0 "$server" 2>/dev/null; do
			grep -q 'Ready for connections' server.log && return
			((SECONDS < 120)) || break 2
			sleep 0.1
		done
		server=
	done
	cat server.log
	return 1
}

load_store() {
	local table
	sledmap --db "$1" export --tables "$1.tables"
	for table in "${TABLES[@]}"; do
		[[ ! -s $1.tables/$table.jsonl ]] ||
			sql --query "INSERT INTO $table FORMAT JSONEachRow" <"$1.tables/$table.jsonl"
	done
}

@test "ClickHouse on the exports of two stores lists what never-ran lists on their merge" {
	start_server
	jobs_program app
	jobs_program next -DSECOND_RELEASE
	job_log backup.log app backup
	job_log restore.log app restore
	job_log report.log next report
	sledmap --db east ingest --binary app backup.log
	sledmap --db west ingest --binary app restore.log
	sledmap --db west ingest --binary next report.log
	sledmap merge east west

	sql --multiquery <"$ROOT/docs/clickhouse/schema.sql"
	load_store east
	load_store west
	local listed
	listed=$(sql <"$ROOT/docs/clickhouse/never-ran.sql")
	equal "$listed" "$(query '.[] | [.name, .file, .line] | @tsv' never-ran app next)"
	equal "$(cut -f1 <<<"$listed" | xargs)" "migrate audit"
	equal "$(sql --query "SELECT sum(calls) FROM hits WHERE function IN
		(SELECT function FROM functions WHERE name = 'step')" </dev/null)" 120

	# A host that has only the stripped program cannot say that it ran migrate().
	strip -o stripped app
	job_log migrate.log app migrate
	sledmap --db north ingest --binary stripped migrate.log
	load_store north
	equal "$(sql <"$ROOT/docs/clickhouse/never-ran.sql" | cut -f1)" audit
}

@test "ClickHouse lists what no host has seen for 30 days, as --unseen-for does" {
	[[ $(uname -m) == x86_64 ]] || skip "breakpoints are for x86-64"
	start_server
	build_service first
	build_service second -DRELEASE=2
	SLEDMAP_DB=east served first 60 35 put audit
	SLEDMAP_DB=east served first 35 0 get
	SLEDMAP_DB=west served second 10 0 audit
	sledmap merge east west

	sql --multiquery <"$ROOT/docs/clickhouse/schema.sql"
	load_store east
	load_store west
	local listed
	listed=$(sql <"$ROOT/docs/clickhouse/unseen.sql")
	equal "$listed" "$(query '.[] | [.name, .file, .line] | @tsv' functions --unseen-for 30d first second)"
	equal "$(cut -f1 <<<"$listed" | xargs)" "on_put on_nothing inlined_purge"
	equal "$(sql --query "SELECT min(started_at), max(ended_at) FROM runs" </dev/null | xargs)" \
		"$(days_ago 60 %s) $NOW"
	equal "$(sql --query "SELECT count() FROM lines" </dev/null)" \
		$(($(query length --db east lines) + $(query length --db west lines)))
}

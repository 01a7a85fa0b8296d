# Joins llvm-cov's counts (lines of SYMBOL, COUNT, FILE and LINE) with sledmap's statuses (lines of
# STATUS, DOUBT, EVIDENCE, NAME, FILE, LINE and the symbols), over the functions that both know.
# Prints one row of figures, and lists each disagreement in the file `details`.
BEGIN { FS = "\t" }

function place(file, line) {
	sub(/^.*\//, "", file)
	return file ":" line
}

FNR == NR {
	sub(/^.*[:;]/, "", $1) # the file of a static function
	counts[$1] += $2
	instances[place($3, $4)]++
	instances_ran[place($3, $4)] += $2 > 0
	next
}

# Sets `ran`, and returns whether llvm-cov knows the function.
function look_up(   i, known, here) {
	ran = 0
	for (i = 7; i <= NF; i++)
		if ($i in counts) {
			known = 1
			ran += counts[$i] > 0
		}
	if (known)
		return 1
	# C's static functions have a mangled name under pseudo-probes.
	if ($4 in counts) {
		ran = counts[$4] > 0
		return 1
	}
	# gcc gives no symbol to a lambda or a local function that it only inlined. Such a one is joined
	# by its line, if all that llvm-cov has there agree.
	here = place($5, $6)
	ran = instances_ran[here]
	return program ~ /gcc/ && $7 !~ /^_Z/ && $4 !~ /(<lambda\([^:]*|~[^:]*)$/ && instances[here] &&
		(!ran || ran == instances[here])
}

look_up() {
	status = $1
	functions++
	covered += ran > 0
	total[status]++
	inferred += $3 == "inferred"
	if (status == (ran ? "ran" : "never-ran")) {
		agreed++
		next
	}
	wrong[status]++
	print status "\t" $2 "\t" (ran ? "covered" : "uncovered") "\t" place($5, $6) "\t" $7 "\t" $4 >details
}

function percent(part, whole) {
	return whole ? 100 * part / whole : 0
}

END {
	agreement = percent(agreed, functions)
	undecided = functions - total["ran"] - total["never-ran"]
	printf "%-19s %-6s %9d %7d %8.1f%% %9d %9d %5d %9d", program, mode, functions, covered,
		agreement, undecided, total["never-ran"], wrong["never-ran"], wrong["ran"]
	if (mode == "basic")
		printf "   inferred %d (%.0f%% of maybe-ran)", inferred,
			percent(inferred, inferred + total["maybe-ran"])
	missed = !functions || agreement < least_agreement || wrong["never-ran"] || wrong["ran"]
	print missed ? "   MISSED" : ""
	exit missed
}

# Joins llvm-cov's counts (an lcov file) with sledmap's statuses (lines of STATUS, EVIDENCE, NAME
# and the symbols, set apart by tabs), over the functions that both know. Prints one row of figures,
# and lists each disagreement in the file `details`.
BEGIN { FS = "\t" }

FNR == NR {
	if (!sub(/^FNDA:/, ""))
		next
	count = $0 + 0
	sub(/^[0-9]+,/, "")
	sub(/^.*[:;]/, "") # the file of a static function
	counts[$0] += count
	next
}

{
	known = ran = 0
	for (i = 4; i <= NF; i++)
		if ($i in counts) {
			known = 1
			ran += counts[$i] > 0
		}
	if (!known)
		next
	status = $1
	functions++
	covered += ran > 0
	total[status]++
	inferred += $2 == "inferred"
	if (status == (ran ? "ran" : "never-ran")) {
		agreed++
		next
	}
	wrong[status]++
	falsely_inferred += $2 == "inferred"
	print status "\t" (ran ? "covered" : "uncovered") "\t" $2 "\t" $4 "\t" $3 >details
}

function percent(part, whole) {
	return whole ? 100 * part / whole : 0
}

END {
	agreement = percent(agreed, functions)
	wrongly_never = percent(wrong["never-ran"], total["never-ran"])
	undecided = functions - total["ran"] - total["never-ran"]
	printf "%-14s %-6s %9d %7d %8.1f%% %9d %9d %5d %5.1f%% %9d", program, mode, functions, covered,
		agreement, undecided, total["never-ran"], wrong["never-ran"], wrongly_never, wrong["ran"]
	if (mode == "basic")
		printf "   inferred %d (%.0f%% of maybe-ran), %d false", inferred,
			percent(inferred, inferred + total["maybe-ran"]), falsely_inferred
	missed = !functions || agreement < least_agreement || wrongly_never > most_wrong
	print missed ? "   MISSED" : ""
	exit missed
}

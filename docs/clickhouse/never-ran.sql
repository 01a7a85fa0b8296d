-- The functions that never ran anywhere in the fleet.
--
-- In one build, a function never ran if some store proves it and no store saw or suspects it. A
-- store without the build's debug info cannot name all that it saw, so the stores that have runs
-- must agree on debug_info. The function must then be so in every build that has it.
SELECT min(built_name) AS name, min(built_file) AS file, min(built_line) AS line
FROM
(
    SELECT
        any(identity) AS shared_identity,
        any(name) AS built_name,
        any(file) AS built_file,
        any(line) AS built_line,
        min(toolchain) AS built_toolchain,
        countIf(status = 'never-ran') > 0
            AND countIf(status IN ('ran', 'maybe-ran')) = 0
            AND code IN (
                SELECT code FROM binaries WHERE runs > 0
                GROUP BY code HAVING uniqExact(debug_info) = 1
            ) AS silent
    FROM functions
    GROUP BY code, function
)
GROUP BY shared_identity
HAVING min(silent) = 1 AND min(built_toolchain) = 0
ORDER BY file, line, name

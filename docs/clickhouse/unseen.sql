-- The functions that have been watched for 30 days, and that no host has seen in that time.
--
-- A store without a build's debug info cannot name all that it saw, so a build whose stores
-- disagree on debug_info keeps its functions out of the answer.
SELECT min(name) AS function_name, min(file) AS function_file, min(line) AS function_line
FROM functions
GROUP BY identity
HAVING min(toolchain) = 0
    AND countIf(watched_since > 0 AND watched_since <= toUInt32(now()) - 30 * 86400) > 0
    AND max(watched_until) > toUInt32(now()) - 30 * 86400
    AND max(greatest(last_seen, last_missed)) <= toUInt32(now()) - 30 * 86400
    AND countIf(code IN (
        SELECT code FROM binaries WHERE runs > 0 GROUP BY code HAVING uniqExact(debug_info) > 1
    )) = 0
ORDER BY function_file, function_line, function_name

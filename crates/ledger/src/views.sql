-- The views of `leftoff store query`. They exist only on its own connection.

CREATE TEMP VIEW log AS
SELECT seq, op ->> 'id' AS id, op ->> 'at' AS at, op ->> 'clock' AS clock, op ->> 'scope' AS scope,
       op ->> 'actor' AS actor, op ->> 'session' AS session, op ->> 'verb' AS verb, op ->> 'purged' AS purged
FROM (SELECT seq, op_json(header, body) AS op FROM ops);

CREATE TEMP VIEW writes AS
SELECT seq, op ->> 'id' AS op, value ->> 0 AS kind, value ->> 1 AS record, value ->> 2 AS field, value ->> 3 AS value
FROM (SELECT seq, op_json(header, body) AS op FROM ops), json_each(op, '$.writes');

CREATE TEMP VIEW items AS
SELECT record ->> 'id' AS id, kind, record ->> 'version' AS version, record ->> 'removed' AS removed,
       record ->> 'conflicted' AS conflicted, record ->> 'value' AS value
FROM (SELECT kind, record_json(id, state) AS record FROM records);

-- Connects the table-valued functions now, since the query itself may not declare a table.
SELECT 1 FROM json_each('[]'), json_tree('[]');

CREATE TABLE sessions (agent, id, parent, directories, updated, stamp, opening, PRIMARY KEY (agent, id));
CREATE TABLE pieces (agent, id, position, json, PRIMARY KEY (agent, id, position));
CREATE TABLE format (version PRIMARY KEY);
INSERT INTO format VALUES (1);
INSERT INTO sessions VALUES ('old-agent', 'one', NULL, '["/dev/app"]', 1767225600000, 7, '0a1b2c3d');
INSERT INTO pieces VALUES ('old-agent', 'one', 0, CAST('{"title":"Books","directory":"/dev/app","other_directories":[],"worktree":"","parent":null,"forked_from":null,"lineage":null,"created":1767225600000,"updated":1767225600000,"cost":0.5,"tokens":{"input":1,"output":2,"reasoning":0,"cache_read":0,"cache_write":0},"mess' AS BLOB));
INSERT INTO pieces VALUES ('old-agent', 'one', 1, CAST('ages":[{"id":"1","role":"user","time":1767225600000,"parts":[{"type":"text","text":"mend the ledger"}]},{"id":"2","role":"assistant","time":1767225600000,"parts":[{"type":"tool","name":"Edit","status":"completed","writes":["books.c"]},{"type":"text","text":"It balances."}]}]}' AS BLOB));

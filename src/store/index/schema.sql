-- SQLite stores each statement's text, and `Index::is_sound` compares it, so even a change of
-- spacing inside a statement needs a new `VERSION`.
-- `bulk.rs` adds three indexes on ids, which it makes last when it fills empty tables.

-- Commits in fold order. `spine` marks the tip's first-parent line. `seq` is the last event so far,
-- and the last two columns are the greatest trailers so far.
CREATE TABLE commits(pos INTEGER PRIMARY KEY, sha BLOB, spine, seq, epoch, oldest_writer);

-- Events in fold order. `card` is empty for the board's settings, and `-` for its other events.
CREATE TABLE events(seq INTEGER PRIMARY KEY, id TEXT, card TEXT, status INT, is_note INT, refusal, at INT, line);
CREATE INDEX events_by_time ON events(at);
CREATE INDEX events_skipped ON events(status) WHERE status > 0;

-- `n` is the `seq` of the card's `create`. `rank` orders the cards of one state.
-- `holder` is the worktree that has claimed the card. `concern` is the time from which the card
-- needs attention, and `available` that from which it is ready. `unblocks` counts the cards that
-- wait for a ready one. `alive` is the date of a started card's last sign of life.
-- `turn` orders the ready cards. A list reads `cards_in_order` alone.
CREATE TABLE cards(n INTEGER PRIMARY KEY, id TEXT UNIQUE, state INT, rank INT, priority INT, owner TEXT, holder TEXT, expires INT, concern INT, available INT, unblocks INT, alive INT, turn INT, summary, json);
CREATE INDEX cards_in_order ON cards(state, rank, n, expires, alive, available, summary);
CREATE INDEX cards_of_holder ON cards(holder, state) WHERE holder NOT NULL;
CREATE INDEX cards_of_concern ON cards(concern) WHERE concern NOT NULL;
CREATE INDEX cards_ready ON cards(turn, unblocks DESC, n, available, priority) WHERE available NOT NULL;
CREATE INDEX cards_later ON cards(available) WHERE available > 0;
CREATE TABLE counts(state INTEGER PRIMARY KEY, cards);

-- A row for each label of each card, with copies of the card's keys. `labels.rs` explains `mix`.
CREATE TABLE labels(n INT, label TEXT, mix INT, state INT, rank INT, priority INT, turn INT, unblocks INT, available INT, PRIMARY KEY(n, label)) WITHOUT ROWID;
CREATE INDEX labels_in_order ON labels(label, state, rank, n);
CREATE INDEX labels_ready ON labels(label, turn, unblocks DESC, n, available) WHERE available NOT NULL;
CREATE TABLE label_counts(label TEXT, state INT, mix INT, priority INT, cards, PRIMARY KEY(label, state, mix, priority)) WITHOUT ROWID;

-- The members of the sets that `sets.rs` lists: cards by assignee, blocker, parent, source and so on.
CREATE TABLE links(target TEXT, n INT, PRIMARY KEY(target, n)) WITHOUT ROWID;

-- Titles, bodies and notes, as `search` compares them.
CREATE TABLE texts(seq INTEGER PRIMARY KEY, n, text);

-- The digests of `search.rs`. A word's `place` is its span and its offset in that span's `words`.
CREATE TABLE digests(span INTEGER PRIMARY KEY, last, words);
CREATE TABLE postings(place INTEGER PRIMARY KEY, cards);

-- Commits and fingerprints, for finding the cards that may concern them.
CREATE TABLE marks(mark INT, n INT, PRIMARY KEY(mark, n)) WITHOUT ROWID;
-- Each `submit` and `observe` event, under a hash of each file and folder that its work changes.
-- `number` counts the rows of one path, so that the last one has their total.
CREATE TABLE touches(path INT, seq INT, number INT, PRIMARY KEY(path, seq)) WITHOUT ROWID;
-- Each `evidence` event, under the first 60 bits of the tree that it tested.
CREATE TABLE runs(tree INT, seq INT, PRIMARY KEY(tree, seq)) WITHOUT ROWID;

-- Cards with work that the audit has yet to look at.
CREATE TABLE queue(deferred INT, card TEXT, seq, PRIMARY KEY(deferred, card)) WITHOUT ROWID;
-- The values that `store/local/cache.rs` lists.
CREATE TABLE caches(key TEXT PRIMARY KEY, json) WITHOUT ROWID;

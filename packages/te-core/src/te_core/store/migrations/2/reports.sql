-- The size of the log when a report stored its figures. It is -1 unless those are all there is.
ALTER TABLE sessions ADD COLUMN figures_size INTEGER NOT NULL DEFAULT -1;

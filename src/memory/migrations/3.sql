-- Marks a schedule whose text is run as a script, and not given to the model.
ALTER TABLE schedules ADD COLUMN is_script INTEGER NOT NULL DEFAULT 0;

-- Marks a schedule that a job's own turn made, and one whose turn may not move the robot.
ALTER TABLE schedules ADD COLUMN is_follow_up INTEGER NOT NULL DEFAULT 0;
ALTER TABLE schedules ADD COLUMN is_grounded INTEGER NOT NULL DEFAULT 0;
-- Nobody who made one so far expected it to drive.
UPDATE schedules SET is_grounded = 1;

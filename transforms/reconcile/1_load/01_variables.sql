-- What macros and views need, since those cannot take bound parameters. Each connection sets them anew.
-- Reads: nothing
SET VARIABLE first_day = $first_day;
SET VARIABLE last_day = $last_day;
SET VARIABLE site = $site;

-- The rules of the scheduler whose ids GRACC is sent, and of entrypoints: see schedulers/scheduler.py.
SET VARIABLE rules = $rules;

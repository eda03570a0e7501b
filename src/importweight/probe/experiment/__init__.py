"""The probe's part in a trial: hold a real job at its workers, and run trial workers for it."""

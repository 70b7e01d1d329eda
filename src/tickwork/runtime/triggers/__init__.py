"""From a trigger to its runs: trigger_sync it on its schedule, firing, polling, subscribing, and being called."""

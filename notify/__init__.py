"""Routes incidents, and delivers them to Slack, pagers, webhooks or the terminal."""

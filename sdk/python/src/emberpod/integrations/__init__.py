"""Agent frameworks. Each module needs the extra of its name: see docs/integrations.md."""

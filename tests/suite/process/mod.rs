//! Workflows, the MCP server, the scorecard and the doctor.

# What an agent is given.

mcp_program_missing = The program { $program } of { $key } was not found. Install it, or correct that server's command.

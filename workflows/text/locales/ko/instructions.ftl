# What an agent is given.

mcp_program_missing = { $key }의 프로그램 { $program }을(를) 찾을 수 없습니다. 프로그램을 설치하거나 해당 서버의 command를 수정해 주세요.

# The local forge, whose issues and pull requests are files.

local_forge = The local forge
local_changes_requested = The reviewer asks for changes.
local_no_ci = { $repo } is on the local forge, which has no CI. Run the commands in a `script` step.
local_no_repository = { $path } cannot be read as a git repository ({ $reason }).
local_commit_gone = The base or the commit that { $path } names is gone.
local_no_file = There is no { $item }: { $path } does not exist.
local_unreadable = { $path } cannot be read: { $reason }.
local_unwritable = { $path } cannot be written: { $reason }.
local_folder_failed = The files in { $path } cannot be read or written: { $reason }.
local_saved_meanwhile = { $path } was saved while Tollgate was changing it.
local_correct_file = Correct it, then retry.

# What is wrong with a file. Each is the `reason` of `local_unreadable`.

local_bad_line = line { $line }: { $reason }
local_no_front_matter = it does not start with a `+++` line
local_front_matter_unclosed = the `+++` line that ends its front matter is missing
local_bad_state = `state` is not "open", "merged" or "closed"
local_line_missing = the line { $line } is missing

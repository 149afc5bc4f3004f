# Notion and Figma. A message with `doing` in its id follows "refused to" in English, and is a noun in Korean.

library_doing_whose_token = say whose token this is
notion_doing_search = search
notion_doing_page = read the page
notion_doing_database = read the database
notion_doing_rows = list the database's rows
notion_not_shared = It is not shared with Tollgate, or is gone.
notion_remedy_share = In Notion, open the page's ••• menu, then Connections, and add Tollgate's connection to the page or to one above it.
notion_remedy_capability = Give the connection the capability Read content.
figma_doing_read = read the design
figma_doing_render = render the design
figma_too_slow = Figma did not send it in time.
figma_too_large = Even its top level is too large to read.
figma_no_node = The Figma file has no node { $node }. Select the frame, and use “Copy link to selection”.
figma_remedy_frame = Select one frame, and use “Copy link to selection”.
figma_remedy_token = A Figma token lasts 90 days at most. Make a new one under Settings, Security, with the scope file_content:read. Set FIGMA_TOKEN to it, and restart Tollgate.
figma_remedy_scope = Check that FIGMA_TOKEN has the scope file_content:read, and that its owner can open the file.
figma_remedy_share = Check the link, and share the file with the owner of FIGMA_TOKEN.

# A call to an outside service. `doing` is a verb phrase in English and a noun phrase in Korean.

network_refused = { $service } refused to { $doing } ({ $reason }).
network_key_refused = { $service } refused the key ({ $status }).
network_failed = { $service } failed to { $doing } ({ $reason }).
network_rate_limited = { $service }'s rate limit stopped the attempt to { $doing } ({ $reason }).
network_rate_limit_used_up = { $service }'s rate limit stopped the attempt to { $doing }.
network_unreached = { $service } could not be reached to { $doing }: { $cause }.
network_timed_out = { $service } was asked to { $doing }, and did not answer within { $seconds } s.
network_too_large = { $service } was asked to { $doing }, and its answer is over the limit of { $mebibytes } MiB. { $remedy }
network_unreadable = { $service }'s answer cannot be read ({ $detail }). Check { $setting }.
network_cannot_ask = { $service } cannot be asked to { $doing }: { $cause }.
network_list_too_large = A list from { $service } is over the limit of { $mebibytes } MiB.
network_list_too_long = A list from { $service } is over the limit of { $pages } pages.
network_bad_token = { $variable } has a character that no token has.
network_bad_address = { $setting } is no address ({ $detail }).

# What to do about a refusal.

network_moved = It has moved: check its name, and { $setting }.
network_renew_token = Renew { $variable }, and restart Tollgate.
network_proxy_wants_login = The proxy wants a name and password. Put them in HTTP_PROXY.
network_ask_in_seconds = Ask again in { $count } seconds.
network_ask_in_minutes = Ask again in { $count } minutes.
network_ask_in_hours = Ask again in { $count } hours.
network_ask_in_days = Ask again in { $count } days.

# Causes. Each follows a colon, and has no full stop at its end.

network_redirect_loop = it redirects in a circle
network_dot_segment = "." and ".." are no names
network_tunnel_wants_login = the proxy { $proxy } wants a name and password. Put them in HTTPS_PROXY, as in http://user:password@{ $proxy }
network_tunnel_refused = the proxy { $proxy } would not connect to { $host }. Allow that host at the proxy, or add it to NO_PROXY
network_proxy_failed = the connection through the proxy { $proxy } failed ({ $cause }). Check HTTPS_PROXY, or add { $host } to NO_PROXY
network_local_server_down = { $cause }. Check the address, and that the server is running
network_no_connection = there is no connection to { $host } ({ $cause }). Check the address and the firewall. If the network has a proxy, set HTTPS_PROXY
network_no_tls = { $host } does not speak TLS on that port. Check the port, or write http:// in the address
network_tls_failed = TLS with { $host } failed ({ $detail })
network_no_authorities = the certificate of { $host } cannot be checked, since this system has no authorities. Install the package ca-certificates
network_certificate_untrusted = the certificate of { $host } is not from an authority that Tollgate trusts. If your company, its proxy or the server itself has signed it, name the signer's certificate as `ca_file` under [network]
network_certificate_self_signed = the certificate of { $host } is self-signed. If you trust it, name that certificate as `ca_file` under [network]
network_certificate_expired = the certificate of { $host } has expired. Renew it on the server, or correct this machine's clock
network_certificate_not_yet_valid = the certificate of { $host } is not valid yet. Correct this machine's clock
network_certificate_other_name = the certificate of { $host } is for another name. Use that name in the address, or issue a certificate with { $host } in its subjectAltName
network_certificate_unusable = the certificate of { $host } cannot be used ({ $detail }). Issue a new one for the server

# An adapter that is not set up.

setup_setting = { $key } under [{ $section }]
setup_missing = { $what } is not set up. { $remedy } Then restart Tollgate, and retry.
setup_add_section = Add [{ $section }] to the config.
setup_add_section_and_token = Add [{ $section }] to the config, and set { $variable }.
setup_set_token = Set { $variable }.
setup_check_config = Check the config.

# Files that people share.

picture_too_large = The image is over the limit of { $megabytes } MB. Share a smaller one.
picture_unknown_format = It is not a PNG, JPEG, GIF or WebP image. Share it as one of those.
picture_not_stored = The image could not be stored: { $cause }. Check Tollgate's data folder.
encoding_not_utf8 = { $name } is not UTF-8 text. Save it as UTF-8.

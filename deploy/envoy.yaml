# Envoy in front of two servers, routing each call by its world, with TLS on both sides.
static_resources:
  listeners:
    - name: players
      address:
        socket_address: {address: 0.0.0.0, port_value: 443}
      filter_chains:
        - transport_socket_connect_timeout: 20s
          transport_socket:
            name: envoy.transport_sockets.tls
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
              common_tls_context:
                alpn_protocols: [h2]
                tls_certificates:
                  - certificate_chain: {filename: /etc/remora/tls.crt}
                    private_key: {filename: /etc/remora/tls.key}
          filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: players
                codec_type: HTTP2
                # A settled stream is silent, and pings don't count as its activity. The default
                # would end it after 5 minutes.
                stream_idle_timeout: 0s
                request_headers_timeout: 10s
                # The server's pings stop here, so Envoy must find the dead clients. These are the
                # server's own times: longer ones keep a dead client's slot and transient things,
                # and shorter ones drop a client on a congested link.
                http2_protocol_options:
                  connection_keepalive: {interval: 20s, timeout: 20s}
                http_filters:
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                # A route's default timeout would end a download or a bake after 15 s.
                route_config:
                  virtual_hosts:
                    - name: worlds
                      domains: ["*"]
                      routes:
                        - match:
                            prefix: /
                            headers: [{name: remora-world, string_match: {exact: den}}]
                          route: {cluster: gpu-2, timeout: 0s}
                        # Every other world, and calls that name none.
                        - match: {prefix: /}
                          route: {cluster: gpu-1, timeout: 0s}

  clusters:
    - name: gpu-1
      type: LOGICAL_DNS
      connect_timeout: 2s
      load_assignment:
        cluster_name: gpu-1
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: gpu-1.example.com, port_value: 7400}}}
      # The server limits the calls of a token without a subject by their connection.
      connection_pool_per_downstream_connection: true
      # The defaults of 1,024 would leave no room for an edit beside a server's 1,024 streams.
      circuit_breakers: &limits
        thresholds: [{max_connections: 4096, max_requests: 16384, max_pending_requests: 4096}]
      typed_extension_protocol_options: &http2
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config:
            # Finds a dead server for the clients. The server allows a ping every 5 s at most.
            http2_protocol_options:
              connection_keepalive: {interval: 20s, timeout: 20s}
      transport_socket: &tls
        name: envoy.transport_sockets.tls
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
          sni: remora
          common_tls_context:
            alpn_protocols: [h2]
            validation_context:
              trusted_ca: {filename: /etc/remora/ca.crt}
              match_typed_subject_alt_names: [{san_type: DNS, matcher: {exact: remora}}]

    - name: gpu-2
      type: LOGICAL_DNS
      connect_timeout: 2s
      load_assignment:
        cluster_name: gpu-2
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: gpu-2.example.com, port_value: 7400}}}
      connection_pool_per_downstream_connection: true
      circuit_breakers: *limits
      typed_extension_protocol_options: *http2
      transport_socket: *tls

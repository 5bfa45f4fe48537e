"""Put the Dash app on the network: who may reach it, health and metrics, and the web server."""

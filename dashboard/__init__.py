"""The web pages. Imports point one way: server -> pages -> components -> charts -> the modules here."""

"""The main window and the parts around its pages: sidebar, menus, now-playing bar and tray."""

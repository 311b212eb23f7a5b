"""The playlist continuation experiment of Ueda, Keyaki and Miyazaki."""

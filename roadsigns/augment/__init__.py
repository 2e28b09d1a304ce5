"""Changed copies of images: the recipes' own, distortions for networks, scenery and corruptions."""

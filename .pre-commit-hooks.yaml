- id: vsderive
  name: vsderive check
  description: Check the equations of the repository's manuscripts and derivation files.
  language: python
  # The whole folder, since a changed chapter has to be read through the main file that has its macros.
  entry: vsderive check
  args: [.]
  pass_filenames: false
  files: (?i)\.(tex|sty|md|rmd|qmd|rnw|ipynb|toml)$

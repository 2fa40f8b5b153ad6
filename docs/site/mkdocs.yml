# `make docs`. pages.py adds the README, the navigation and the reference.
site_name: shoal
docs_dir: ..
site_dir: ../../build/site
exclude_docs: |
  /site/*
  !/site/style.css
use_directory_urls: false # so that the site can be read from a folder
hooks: [pages.py]

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # which would come from another host
extra_css: [site/style.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - attr_list
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      enable_inventory: false
      handlers:
        python:
          paths: [../../python]
          options:
            allow_inspection: false # the sources are read, and never imported
            show_root_heading: true
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            show_attribute_values: false
            docstring_section_style: list
            docstring_options: {warnings: false}

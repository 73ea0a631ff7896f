# .ci/dist runs nfpm on this, in a folder that holds the files under usr.
name: hermex
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
priority: optional
maintainer: hermex maintainers <hermex-dev@users.noreply.github.com>
homepage: https://github.com/hermex-dev/hermex
description: |-
  start a program with exactly the environment declared for it
  A program that hermex starts gets the variables and secrets that its profile
  declares, and no others. Profiles can also hide key files and local sockets,
  for services and for the commands of AI agents.
suggests:
  - execline
contents:
  - { src: usr, dst: /usr, type: tree }
scripts:
  postinstall: postinst
  postremove: postrm
deb:
  triggers:
    interest_noawait:
      - /etc/apparmor.d/abi

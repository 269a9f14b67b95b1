---
# The CAs lie on the controller, under the paths that their certificates have on the nodes.
- name: Sign the request for {{ quorate_request.path }}
  ansible.builtin.command:
    argv:
      - openssl
      - x509
      - -req
      - -days=365
      - -copy_extensions={{ extensions | default('copy') }}
      - -CA={{ authority }}{{ quorate_request.ca }}
      - -CAkey={{ authority }}{{ quorate_request.ca | splitext | first }}.key
    stdin: "{{ quorate_request.csr }}"
  register: answer
  changed_when: false

- name: Hand the certificate back
  ansible.builtin.set_fact:
    signed_certificate: "{{ answer.stdout }}"
